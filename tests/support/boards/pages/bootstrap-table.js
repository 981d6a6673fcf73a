$("#notices").bootstrapTable({
  url: "/api/list",
  method: "post",
  pagination: true,
  sidePagination: "server",
  columns: [
    { field: "betreff", title: "Betreff" },
    { field: "datum", title: "Datum", formatter: (day) => day.split("-").reverse().join(".") },
    {
      field: "aktion",
      formatter: () => '<a class="remove" href="javascript:void(0)">Löschen</a>',
      events: { "click .remove": (event, value, row) => $.post("/api/delete", { nr: row.nr }) },
    },
  ],
  onClickRow(row, element, field) {
    if (field !== "aktion") location.href = `/notice/${row.nr}.html`;
  },
});
