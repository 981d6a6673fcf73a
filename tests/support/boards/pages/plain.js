const one = (selector) => document.querySelector(selector);
const get = (url) => fetch(url).then((answer) => answer.json());
const decrypted = (url) => get(url).then(({ data }) => JSON.parse([...atob(data)].reverse().join("")));
const linked = (notice) => `<a href="/notice/${notice.id}.html">${notice.title}</a> ${notice.date}`;
const row = (markup) => `<li>${markup} <button onclick="fetch('/api/delete')">Delete</button></li>`;

// Fills #list with the page that `load` gives, and has #next turn it. Returns how to show a page.
function paged(load, write = linked, size = 10) {
  async function show(page) {
    const { total, items } = await load(page);
    one("#list").innerHTML = items.map(write).map(row).join("");
    one("#next").disabled = page * size >= total;
    one("#next").onclick = () => show(page + 1);
  }
  show(1);
  return show;
}
