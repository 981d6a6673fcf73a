const { createElement: h, useEffect, useState } = React;
const { BrowserRouter, Link, Route, useParams } = ReactRouterDOM;

const LIST = `query Notices($first: Int!, $after: String) {
  notices(first: $first, after: $after) {
    edges { node { id title publishedAt } }
    pageInfo { hasNextPage endCursor }
  }
}`;
const NOTICE = "query Notice($id: ID!) { notice(id: $id) { title publishedAt bodyHtml } }";

function useQuery(query, variables) {
  const [data, setData] = useState(null);
  const body = JSON.stringify({ query, variables });
  useEffect(() => {
    fetch("/graphql", { method: "POST", headers: { "Content-Type": "application/json" }, body })
      .then((response) => response.json())
      .then((result) => setData(result.data));
  }, [body]);
  return data;
}

function Row({ id, title, publishedAt }) {
  const remove = () => fetch(`/api/delete?id=${id}`, { method: "POST" });
  return h("li", null,
    h(Link, { to: `/notices/${id}` }, title), " ", h("time", null, publishedAt), " ",
    h("button", { onClick: remove }, "Delete"));
}

function List() {
  const [after, setAfter] = useState(null);
  const data = useQuery(LIST, { first: 10, after });
  if (!data) return "Loading…";
  const { edges, pageInfo } = data.notices;
  const turn = () => setAfter(pageInfo.endCursor);
  return h("section", null,
    h("ul", null, edges.map(({ node }) => h(Row, { key: node.id, ...node }))),
    h("button", { disabled: !pageInfo.hasNextPage, onClick: turn }, "Next"));
}

function Notice() {
  const notice = useQuery(NOTICE, useParams())?.notice;
  if (!notice) return "Loading…";
  return h("article", null,
    h("h1", null, notice.title), h("time", null, notice.publishedAt),
    h("div", { dangerouslySetInnerHTML: { __html: notice.bodyHtml } }));
}

ReactDOM.createRoot(document.getElementById("root")).render(
  h(BrowserRouter, null,
    h(Route, { path: "/notices", exact: true, component: List }),
    h(Route, { path: "/notices/:id", component: Notice })));
