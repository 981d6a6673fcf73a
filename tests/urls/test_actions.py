import pytest

from mrcrawl.urls.actions import action_of
from mrcrawl.urls.normalize import normalize

ACTING = {
    "log out": """
        /logout | /logout/ | /logout.php | /user/logout.html | /users/sign_out | /Account/LogOff
        /wp-login.php?action=logout&_wpnonce=1a2b3c | /ucp.php?mode=logout&sid=1 | /?logout
        /index.php?logout=true | /index.php?route=account/logout | /index.php?r=site%2Flogout
        /member.php?mod=logging&action=logout | /doLogout.action | /logout;jsessionid=1
        /api/v1/auth/logout | /logout?next=/help/x | /wiki/Special:UserLogout | /user/loginOut.do
        /w/index.php?title=Special:UserLogout | /abmelden | /fr/deconnexion | /cerrar-sesion
        /sair | /utente/esci | /выход | /退出登录 | /ログアウト | /로그아웃 | /index.php?page=logout
        /u/x9 Log out | /session/stop [ Sign Out ] | /u.do?m=3 退出 | /home/exit.html 安全退出
        /x/1 Abmelden | /fin Se déconnecter | /adios Cerrar sesión | /conta/fim Sair | /via Esci
        /poka Выйти | /m/9 ログアウト | /m/9 로그아웃 | /bye LOGOUT | /wiki/logout.action
        /support/logout | /?x=1 Log-out | /?q=user/logout | /index.php?s=/user/logout
        /?logintype=logout | /e/member/doaction.php?enews=exit | /index_do.php?dopost=exit
        /x?type=logout | /Default.aspx?ctl=Logoff | /j_spring_security_logout
        /my-account/customer-logout/
    """,
    "delete": """
        /posts/5/delete | /delete/5 | /delete?id=5 | /admin/del.php?id=5 | /news/5/delete
        /deleteNotice.do?noticeId=7 | /del_msg.asp?id=4 | /wiki/index.php?title=A&action=delete
        /list?delete=5 | /account/delete | /admin/user/delete/id/5.html | /blog/5/delete
        /files/remove?name=a.txt | /comment.php?op=delComment&c=4 | /delete-comment?id=4
        /items/0b6a5e1c-3f2d-4c1e-9a7b-2f6e8d9c0a1b/delete | /beitrag/5/loeschen
        /posts/my-post/delete Delete | /x?id=5 delete | /x?id=5 删除 | /r/5 Supprimer
        /x.php?n=2 Удалить | /m/7 削除 | /m/7 삭제 | /x?id=5 × Remove
    """,
    "unsubscribe": """
        /unsubscribe | /newsletter/unsubscribe?email=a@b.test | /unsubscribe/9f8e7d6c5b4a
        /mail?do=unsubscribe | /n/5 退订 | /n/5 Se désabonner | /newsletter/abbestellen
    """,
    "change a cart": """
        /?add-to-cart=5 | /shop/mug/?add-to-cart=5 | /cart/add?id=5 | /cart/add/5 | /addToCart.do
        /cart.php?action=add&id=5 | /checkout/cart/add/uenc/aHR0cA/product/5/ | /cart?add=5
        /p/5?x=1 Add to basket | /b/5 In den Warenkorb | /b?sku=A 加入购物车 | /b/5 カートに入れる
    """,
    "guarded by a nonce": "/vote?id=5&csrf_token=abc | /course/mod.php?hide=7&sesskey=Ab12",
}
READ = """
    /help/how-to-log-out | /help/how-to-log-out Log out | /how-to-log-out Log out | /wiki/Logout
    /wiki/Logout Logout | /help/logout Log out | /w/index.php?title=Logout | /search?q=logout
    /?s=delete | /login?next=/logout | /wp-login.php?loggedout=true | /js/logout.js | /tag/logout
    /logout-best-practices | /logout/why-it-matters | /docs/auth/logout.html Logout | / Log out
    /notice/12.html 关于注销采购代理机构的公告 | /notice.jsp?id=12 关于注销许可证的公告
    /col/12/index.html 注销 | /关于注销许可证的公告 | /delete-a-file Delete a file
    /kb?id=4 Delete a file | /2026/05/delete-a-file | /sql-delete.html DELETE | /delete.html Delete
    /docs/15/sql-delete.html DELETE | /en-US/docs/Web/HTTP/Methods/DELETE DELETE | /q?id=5 DELETE
    /w/cpp/language/delete delete | /manual/en/function.delete.php delete | /commands/del DEL
    /api/vec/remove remove | /3/library/exit.html Exit | /manual.php?page=delete | /cart Cart
    /list?del=0 | /list?del_flag=0&deleted=1 | /buscar?del=2026-01-01&al=2026-02-01
    /noticias/5/del-mar | /wiki/Del_Rio | /tenders/5/shopping-carts Supply of shopping carts
    /tender?id=5 购物车采购项目 | /cart-and-trolley-tender?id=5 | /exit-strategy?id=5
    /delivery?id=5 | /model/5 | /files/delete.pdf Delete | /list?page=2&_csrf=abc
    /?download_file=5&_wpnonce=abc | /index.php?action=view&id=5 | /service/hund/abmelden
    /news/12345/exit-polls | /catalog/outdoor | /index.php Log out | /wiki/注销 注销
    /w/index.php?title=Special:Log&type=delete | /search?q=new/delete
"""


def cases(text):
    parts = (part.strip().partition(" ") for part in text.replace("\n", "|").split("|"))
    return [(normalize(f"http://a.test{path}"), anchor) for path, _, anchor in parts if path]


@pytest.mark.parametrize("action", ACTING)
def test_links_that_act(action):
    assert [case for case in cases(ACTING[action]) if action_of(*case) != action] == []


def test_pages_about_acting_are_read():
    assert [case for case in cases(READ) if action_of(*case)] == []
