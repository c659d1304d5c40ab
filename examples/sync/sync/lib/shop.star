API = {
    "base_url": {"env": "API_URL"},
    "auth": {"provider": "api"},
    "retry": 10,
    "backoff": "1ms",
    "fetch": {"args": ["resource"], "page_size": 40},
}

def fetch(resource, page, last_value):
    # After the first page, follow the server's own link.
    if page.cursor:
        resp = http.get(page.cursor)
    else:
        resp = http.get(resource, params = {"after": last_value, "limit": page.size})
    if not resp.ok:
        fail("the shop answered", resp.status_code)
    return {"rows": resp.json, "next": resp.headers["_links"].get("next")}
