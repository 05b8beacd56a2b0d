"""The collector: watches a cluster, follows its logs, and polls Prometheus."""
