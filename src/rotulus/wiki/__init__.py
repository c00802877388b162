"""The wiki: pages are records in the one store, behind the one gate, found by the one search."""
