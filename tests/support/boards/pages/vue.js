async function api(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  return (await (await fetch("/api" + path, options)).json()).data;
}

const List = {
  template: `
    <el-tag v-for="column in columns">{{ column.name }}</el-tag>
    <el-table :data="records">
      <el-table-column label="标题" #default="{ row }">
        <el-link @click="$router.push('/notice/' + row.noticeId)">{{ row.noticeTitle }}</el-link>
      </el-table-column>
      <el-table-column label="发布时间" prop="publishTime" width="140" />
      <el-table-column label="操作" width="100" #default="{ row }">
        <el-button type="danger" size="small" @click="remove(row)">删除</el-button>
      </el-table-column>
    </el-table>
    <el-pagination layout="total, prev, pager, next" :total="total"
      v-model:current-page="current" @current-change="load" />`,
  data: () => ({ columns: [], records: [], total: 0, current: 1 }),
  async created() {
    this.columns = await api("/columns");
    this.load();
  },
  methods: {
    async load() {
      const page = { current: this.current, size: 10 };
      Object.assign(this, await api("/notice/page", { columnId: 0, page }));
    },
    remove: (row) => api("/delete", { noticeId: row.noticeId }),
  },
};

const Notice = {
  template: `
    <article v-if="notice">
      <h1>{{ notice.noticeTitle }}</h1>
      <p>{{ notice.publishTime }}</p>
      <div v-html="notice.content"></div>
      <a v-for="file in notice.attachments" :href="file.fileUrl">{{ file.fileName }}</a>
    </article>`,
  data: () => ({ notice: null }),
  async created() {
    this.notice = await api("/notice/" + this.$route.params.id);
  },
};

const router = VueRouter.createRouter({
  history: VueRouter.createWebHashHistory(),
  routes: [
    { path: "/", redirect: "/notices" },
    { path: "/notices", component: List },
    { path: "/notice/:id", component: Notice },
  ],
});
Vue.createApp({}).use(router).use(ElementPlus).mount("#app");
