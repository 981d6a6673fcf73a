let index = 0;

function show(pageIndex) {
  $.getJSON("/api/list?callback=?", { channel: "zbgg", pageIndex }, ({ pageCount, result }) => {
    index = pageIndex;
    $("#list").html(result.map((row) => `
      <li>
        <a href="${row.url}" target="_blank">${row.name}</a> <span>${row.time}</span>
        <a class="del" href="javascript:;">删除</a>
      </li>`).join(""));
    $("#where").text(`第 ${index + 1} 页，共 ${pageCount} 页`);
    $("#prev").toggle(index > 0);
    $("#next").toggle(index + 1 < pageCount);
  });
}

$("#prev").on("click", () => show(index - 1));
$("#next").on("click", () => show(index + 1));
$("#list").on("click", ".del", function () {
  $.get("/api/delete", { url: $(this).siblings("a").attr("href") });
});
show(0);
