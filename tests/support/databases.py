import psycopg


def emptied_database(server, worker):
    """The URL of a database of this worker's own on that server, with no store in it."""
    name = f"rotulus_test_{worker}"
    with psycopg.connect(server, autocommit=True) as connection:
        if not connection.execute("SELECT FROM pg_database WHERE datname = %s", (name,)).rowcount:
            connection.execute(f"CREATE DATABASE {name}")
        connection.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", (name,))
    url = f"{server}{'&' if '?' in server else '?'}dbname={name}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("DROP SCHEMA IF EXISTS rotulus CASCADE")
    return url
