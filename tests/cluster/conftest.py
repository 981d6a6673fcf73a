from cluster.services import aws, hadoop

__all__ = ["aws", "hadoop"]
