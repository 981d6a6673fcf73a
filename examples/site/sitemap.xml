<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  <url><loc>http://127.0.0.1:8765/</loc></url>
  <url><loc>http://127.0.0.1:8765/notices/</loc><lastmod>2025-04-08</lastmod></url>
  <url><loc>http://127.0.0.1:8765/guide/seasons.html</loc></url>
</urlset>
