from mrcrawl.parse.formats import Format


def read(body, draft):
    title, *lines = body.data.decode().removeprefix("MEMO ").splitlines()
    draft.title = title
    for line in lines:
        draft.write(line)  # See also draft.link(href, anchor) and draft.report(problem).


FORMAT = Format("memo", lambda body: body.data.startswith(b"MEMO "), read)
