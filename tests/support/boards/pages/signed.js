let current = 1;

function show(page) {
  const time = Date.now();
  const nonce = Math.random().toString(36).slice(2);
  const sign = CryptoJS.HmacSHA256(`${page}|${time}|${nonce}`, "board-key").toString();
  $.getJSON("/api/list", { page, time, nonce, sign }, ({ total, items }) => {
    current = page;
    $("#list").html(items.map((item) => `
      <li>
        <a href="/notice/${item.id}.html">${item.title}</a> <time>${item.date}</time>
        <button onclick="$.post('/api/delete', {id: ${item.id}})">Delete</button>
      </li>`).join(""));
    $("#prev").prop("disabled", page === 1);
    $("#next").prop("disabled", page * 10 >= total);
  });
}

$("#prev").on("click", () => show(current - 1));
$("#next").on("click", () => show(current + 1));
show(1);
