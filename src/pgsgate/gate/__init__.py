"""The release policy and its checks. Nothing here touches a file or a clock."""
