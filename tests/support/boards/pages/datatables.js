const table = new DataTable("#notices", {
  ajax: "/api/list",
  serverSide: true,
  ordering: false,
  columnDefs: [
    { targets: 1, render: (title, type, row) => `<a href="/notice/${row[0]}.html">${title}</a>` },
    { targets: 3, data: null, defaultContent: "<button>Delete</button>" },
  ],
});
table.on("click", "tbody button", (event) => {
  $.post("/api/delete", { id: table.row(event.target.closest("tr")).data()[0] });
});
