const feed = document.getElementById("feed");
const scroller = new InfiniteScroll(feed, {
  path() {
    return `/api/feed/${this.loadCount + 1}.json`;
  },
  responseBody: "json",
  history: false,
});
scroller.on("load", (notices) => {
  scroller.option({ loadOnScroll: notices.length === 10 });
  const cards = notices.map((notice) => `
    <div class="card">
      <h3><a href="/notice/${notice.id}.html">${notice.title}</a></h3>
      <time>${notice.date}</time>
      <button onclick="fetch('/api/delete?id=${notice.id}', {method: 'POST'})">Delete</button>
    </div>`);
  feed.insertAdjacentHTML("beforeend", cards.join(""));
});
scroller.loadNextPage();
