"""Files, git, HTTP and S3, as several features use them."""
