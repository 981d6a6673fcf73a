layui.use(() => {
  const $ = layui.$;
  $.getJSON("/api/detail", { ggid: layui.url().search.ggid }, ({ data }) => {
    $("#bt").text(data.bt);
    $("#fbsj").text(data.fbsj);
    $("#nr").html(data.nr);
    $("#fj").append(data.fj.map((file) => $("<a>", { href: file.dz, text: file.mc })));
  });
});
