"""The demo shop on real Kubernetes, with faults to inject. See docs/lab.md."""
