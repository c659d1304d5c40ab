API = {
    "base_url": {"env": "API_URL"},
    "auth": {"provider": "api"},
    "retry": 10,
    "backoff": "1ms",
    "push": {"batch_size": 5, "max_concurrent": 3},
}

def send(row):
    # Both calls can safely be repeated, as they must: delivery is at least once.
    url = "accounts/" + row["customer"]
    if row["__ondatra_change_type"] == "delete":
        resp = http.delete(url)
    else:
        resp = http.put(url, body = row["spent"])
    return "ok" if resp.ok else "error: the CRM answered %d" % resp.status_code

def push(rows):
    return {"%d:%s" % (row["__ondatra_rowid"], row["__ondatra_change_type"]): send(row) for row in rows}
