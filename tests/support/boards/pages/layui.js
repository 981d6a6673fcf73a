layui.use(["table"], () => {
  layui.table.render({
    elem: "#notices",
    url: "/api/list",
    method: "post",
    where: { lx: "zbgg" },
    page: true,
    cols: [[
      { type: "numbers", title: "序号" },
      { field: "bt", title: "标题", event: "open", style: "cursor: pointer" },
      { field: "fbsj", title: "发布时间", width: 140 },
      { title: "操作", templet: "#actions", width: 100 },
    ]],
  });
  layui.table.on("tool(notices)", ({ event, data }) => {
    if (event === "open") window.open("/detail.html?ggid=" + data.ggid);
    if (event === "del") layui.$.post("/api/delete", { ggid: data.ggid });
  });
});
