"""A connection to Kubernetes that sends nothing but GET, whatever its credentials allow."""

from http import HTTPStatus

from rootward.adapters.kubernetes import Api, Json, Query, Refused


class ReadOnlyApi(Api):
    def request(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        body: object = None,
        content_type: str = "application/json",
    ) -> Json:
        if method != "GET" or body is not None:
            raise Refused(HTTPStatus.METHOD_NOT_ALLOWED, "this connection only reads")
        return super().request(method, path, query)
