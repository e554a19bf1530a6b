"""The wording of pages that stand in for the page that was cited. All patterns take lower case."""

# ruff: noqa: E501 (a pattern cannot be wrapped)

import re
from typing import NamedTuple

from drb_async.records.pages import Link


class Sign(NamedTuple):
    link: Link
    detail: str
    headline: re.Pattern[str]  # the whole of a title or an early line
    phrase: re.Pattern[str]  # anywhere in a sentence


def _sign(link: Link, detail: str, headlines: str, phrases: str) -> Sign:
    """Each line of `headlines` and `phrases` holds alternatives."""
    headline, phrase = ("|".join(map(str.strip, text.strip().split("\n"))) for text in (headlines, phrases))
    return Sign(link, detail, re.compile(headline), re.compile(phrase))


BOT_WALL = _sign(
    Link.BLOCKED,
    "a bot wall",
    r"""
    just a moment|one moment,? please|one more step|attention required|checking your browser|(re|h)?captcha
    (human|bot|robot|browser|security|captcha) (verification|check|checkpoint|challenge)( required| page)?
    are you (a )?(robot|human|bot)|verification required|client challenge|pardon our interruption|ddos-guard
    (http )?(error )?(40[1356]|429|451|(?<=error )10[012]\d)( error)?:?( forbidden| unauthorized| access denied)?|forbidden
    (error:? )?access (is |has been )?(denied|blocked|restricted|forbidden)|unauthorized( access)?|blocked
    access to this page has been denied|(429 )?too many requests|rate limit(ed| exceeded)|not acceptable
    request (rejected|blocked|denied|unsuccessful|access)|(sorry, )?you( have|'ve) been blocked
    vercel security checkpoint|radware.{0,30}|(error: )?the request could not be satisfied|temporarily blocked
    .{0,6}(安全|人机|滑动|滑块|访问|身份|真人)(验证|检测|检查|校验)(中心|中|码)?|验证码.{0,4}|验证中心|请稍候
    (403 ?)?(禁止访问|拒绝访问|访问被拒绝|访问受限|访问异常|环境异常|访问被拦截|无权访问)|.{0,8}防火墙
    einen moment,? bitte|zugriff verweigert|un instant|accès (refusé|interdit)|un momento|acceso denegado|um momento
    acesso negado|accesso negato|один момент|доступ (запрещ[её]н|ограничен)|しばらくお待ちください|アクセスが拒否されました|잠시만 기다리십시오
    """,
    r"""
    (verif(y|ies|ying)|confirm|prove|make sure|making sure|checking|know|show)( to us)?( that| if)? you('re| are) (not )?(an? )?(real )?(human|person|robot|bot)\b
    checking (your browser|if the site connection)|(verifying|validating) your (browser|connection|request)
    security (service|solution) to protect|performing security verification|review the security of your connection
    enable (javascript|js) and (cookies|disable any ad ?blocker)|press (&|and) hold|i'm not a robot|i am not a robot
    (unusual|suspicious|automated|abnormal) (traffic|activity|requests|queries|access) from your
    (we|our systems?)('ve| have| has)? (detected|noticed) (some )?(unusual|suspicious|automated|abnormal)
    you(r (ip|ip address|request|access|connection)( to this \w+)?)?( has| have|'ve| was| is| are)( been| being)? (temporarily )?(blocked|banned|denied|limited|rate.limited|flagged)
    you (don't|do not) have (permission|access) to (access|view)|you are not (authori[sz]ed|allowed) to (access|view)
    (complete|solve|pass) (the|this|a) (security check|captcha|challenge|puzzle|verification)|made us think you
    (enter|type) the characters you see|requested url was rejected|incapsula incident|cloudflare ray id|\bray id: ?[0-9a-f]
    (you have|you've) (sent|made) too many requests|your request is being verified|think (that )?you are a (ro)?bot
    not available in your (country|region|location)|unavailable in (most european|your)|undeclared automated tool
    access to (this|the) (page|site|website|resource) (has been|is|was) (denied|blocked|restricted)|^request blocked
    请.{0,8}(完成|通过|进行).{0,8}验证|(拖动|按住|滑动).{0,6}滑块|向右滑动|请输入.{0,8}验证码|完成验证后|请依次点击
    (确认|验证|证明)[您你](是否)?(是真人|不是机器人|是人类)|正在(检查|验证|检测)[您你]的|正在进行安全(检测|验证)
    [您你]的?(当前)?(ip|访问|请求|网络|操作).{0,20}(异常|频繁|过快|拦截|阻断|限制|拒绝|禁止|威胁)|(访问|请求|操作)(过于|太)频繁
    (检测|监测)到.{0,16}异常|当前环境异常|[您你](没有|无)权限?(访问|查看)|网络不给力，请稍后重试
    dass sie (ein mensch|kein roboter) sind|que vous (êtes (un )?humain|n'êtes pas un robot)|que (usted |você )?(es|eres|é) (un |um )?(ser )?humano
    (che sei|di essere) (un essere )?umano|что вы (не робот|человек)|(人間である|ロボットではない)ことを|(사람인지|로봇이 아님을) 확인
    """,
)
MISSING = _sign(
    Link.NOT_FOUND,
    "a page that says it was not found",
    r"""
    ((oops|whoops|sorry|uh.oh)\W{0,3})?((http )?error:? ?)?(404|410)\W{0,3}(error|gone)?\W{0,3}((page|file) )?(not found)?( page)?
    ((oops|whoops|sorry|error)\W{0,3})?((page|file|article|content|document|resource|post|doi|product) )?(not|cannot be|can't be) found\W{0,3}((error )?404\)?)?
    nothing (was )?found|page (unavailable|not available|does not exist|removed)|account suspended|site not found
    (404\W{0,3})?(页面|网页|文章|内容|文件)(不存在|未找到|没有找到|找不到了?|丢失了?|走丢了|已删除|不见了)|404 ?(错误|页面)+
    (404\W{0,3})?(找不到|未找到|无法找到)该?(页面|网页|页)
    (404\W{0,3})?(seite nicht gefunden|page (introuvable|non trouvée)|página (no|não) encontrada|pagina non trovata)
    (404\W{0,3})?(страница не найдена|(お探しの)?ページ[がは]見つかりません(でした)?|페이지를 찾을 수 없습니다)
    """,
    r"""
    \b(page|article|content|url|resource|file|document|post|story) (that )?you('re|'ve| are| were| have)? (looking for|requested|trying to \w+|tried to \w+).{0,30}(not|n't|no longer|removed|moved|deleted|unavailable|missing)
    \b(this|that|the requested) (page|article|content|url|resource|post|video|story)( \S+)? (does not exist|doesn't exist|no longer exists|is no longer available|is not available|isn't available|(was not|could not be|cannot be|can't be|couldn't be) found|(has been|was) (removed|deleted))
    (can't|cannot|couldn't|could not|unable to|can not) (seem to )?(find|locate) (the|that|this|what) (page|article|you)
    nothing was found at this location|this domain( name)? (is|may be) for sale|buy this domain|domain has expired
    [您你]所?要?(访问|查找|请求|浏览|查看|找)的.{0,12}(不存在|删除|找不到|未找到|失效|下线|走丢|不见了|无法找到)
    (该|此|当前)(页面|网页|文章|内容|链接|视频).{0,8}(不存在|删除|失效|下线|无法查看)|(抱歉|对不起|很遗憾).{0,16}(不存在|找不到|未找到|没有找到|删除)
    没有知识存在的荒原|域名.{0,8}(出售|过期|到期)
    (gesuchte|angeforderte) seite .{0,30}nicht|page (que vous (re)?cherchez|demandée) (n'existe|est introuvable)|お探しのページは
    página que (buscas?|você procura) (no|não) |pagina che (cerchi|stai cercando) non |запрашиваемая страница не |요청하신 페이지
    """,
)
BROKEN = _sign(
    Link.UNREACHABLE,
    "an error page",
    r"""
    ((http )?(error )?5\d\d\W{0,3})?(internal server error|bad gateway|gateway time-?out|service (temporarily )?unavailable)
    (database|server|runtime) error|error establishing a database connection|(site |down for |under )+maintenance
    this site can't be reached|welcome to nginx|web server is down|服务器(内部)?错误|(系统|网站)(正在)?(升级)?维护中?
    """,
    r"""
    server encountered an internal error|server is temporarily unable to service|application error: a \w+-side
    (we are|we're|site is) (currently |temporarily )?(down for|undergoing) (scheduled )?maintenance
    """,
)
PAYWALL = _sign(
    Link.PAYWALL,
    "a paywall",
    r"subscribe to (read|continue)|subscription required|subscribers only|payment required|付费(阅读|内容)",
    r"""
    (subscribe|become a (member|subscriber)|upgrade|start (a|your) free trial)( now| today)? to (continue reading|keep reading|unlock this|read (the|this) (full|rest|article|story))
    to (continue|keep) reading.{0,30}(subscribe|subscription)|^subscribe( now)? to continue\W*$
    this (article|story|content|post) is (only |exclusively )?(available |reserved |exclusive )?(for|to) (our )?(paid |paying |premium )?(subscribers|members)
    (you've|you have) (reached|read|used) (all )?(of )?your.{0,20}(free (articles?|stories)|article limit)
    (订阅|付费|购买|开通会员|开通vip|成为会员)后?.{0,4}(继续阅读|阅读全文|查看全文|解锁全文)|本文为(付费|会员专享)|仅[限供](付费|订阅|vip)?(会员|用户)阅读
    (jetzt abonnieren|abonnieren sie).{0,20}weiter(zu)?lesen|article (est )?réservé aux abonnés|suscríbete para seguir leyendo
    assine para continuar lendo|abbonati per (continuare a )?leggere|только (для )?подписчик|この記事は.{0,4}会员限定
    """,
)
LOGIN = _sign(
    Link.BLOCKED,
    "a login page",
    r"""
    (please |user |member |account )?(log|sign) ?(in|on)( required| to \w+( \w+)?| or (sign up|register))?|authentication required
    sign up|(用户|会员|账号|请先?)?(登录|登入|登陆)(/注册)?|sina visitor system|统一身份认证
    anmelden|connexion|se connecter|iniciar (sesión|sessão)|accedi|вход|ログイン|로그인
    """,
    r"""
    (log|sign) ?in( or \w+( \w+){0,3})? to (continue|view|see|read|access)(?! (the )?comments)|you (must|need to) (be )?(log|sign)(ged|ed)? ?in to (view|see|read|access|continue)
    (register|create a free account) to (continue|keep) reading|登录后.{0,4}(查看|阅读|访问|继续|浏览)|请先登录(?!.{0,4}评论)|需要登录才能
    """,
)
CONSENT = _sign(
    Link.BLOCKED,
    "a consent page",
    r"""
    before you continue.{0,30}|(cookie|privacy) (consent|gate)|cookies? (required|disabled|absent|not supported|turned off)
    we (value|care about|respect) your privacy|your privacy( choices| matters)?|age verification|.{0,6}cookie ?(设置|同意)
    (bevor sie|avant d'accéder|antes de (ir|continuar)|prima di continuare|прежде чем перейти).{0,30}
    """,
    r"""
    (we|this (web)?site)( and our( \d+)? partners)?,? uses? cookies|(accept|reject|allow) all( cookies)?\W*$
    (accept|enable|allow) cookies to (continue|use|access|view)|requires? cookies|cookies (are|must be) (disabled|enabled)
    (我们|本网?站)使用 ?cookie|请(启用|开启|接受) ?cookie
    (wir verwenden|nous utilisons|u(tiliz|s)amos|utilizziamo|мы используем).{0,10} cookie|cookie ?を使用|쿠키를 사용
    """,
)
SHELL = _sign(
    Link.NO_TEXT,
    "a script's empty shell",
    r"(loading|redirecting|please wait)\W{0,3}(please wait)?|(页面|正在|数据|努力)*(加载|跳转)中?\W{0,3}(请稍[候后等])?",
    r"""
    (enable|turn on|activate|requires?|needs?|without) javascript|javascript (is|must be|needs to be) (required|disabled|enabled|not available|turned)
    browser (is not|is no longer|isn't) supported|(启用|开启|打开|支持) ?(浏览器的?)? ?javascript|\{\{ ?[\w.]+ ?\}\}
    """,
)
SIGNS = (BOT_WALL, MISSING, BROKEN, PAYWALL, LOGIN, CONSENT, SHELL)

# For walls whose wording is new: a sentence about this very visit, and a word of refusal or of absence.
THIS_VISIT = re.compile(
    r"\b(this|your) (request|activity|network|ip|browser|connection|traffic|visit|session|access|page|link|(web)?site)\b"
    r"|\bour (firewall|systems?|security)|\bto (continue|proceed)\b|[您你]的?(访问|请求|网络|浏览器)|继续访问|(该|此|当前|本)页面?"
)
HINTS = {
    BOT_WALL: re.compile(
        r"\b(blocked|banned|denied|forbidden|rejected|automated|suspicious|captcha|(ro)?bots?|human|firewall"
        r"|verif(y|ied|ying|ication)|security check)\b|验证|拦截|禁止|拒绝|异常|风险"
    ),
    MISSING: re.compile(
        r"\b(missing|gone|expired|removed|deleted|broken|no longer|not (be )?found)\b|不存在|丢失|失效|删除"
    ),
}
# Patterns are written in simplified characters.
SIMPLIFIED = str.maketrans(
    "訪問驗證請繼續頁網錯誤刪絕異頻過於檢測覽錄陸訂閱讀會員費載動塊機確認沒無權該內對",
    "访问验证请继续页网错误删绝异频过于检测览录陆订阅读会员费载动块机确认没无权该内对",
)

# A wall speaks to its visitor and about itself, where a source speaks of its subject.
SMALL_TALK = re.compile(
    r"\b(you|your|please|sorry|oops|cookies?|javascript|browser|copyright|rights reserved|privacy|home ?page"
    r"|try (again|searching)|this (page|site|website|process|request|error)|(reference|request|ray|support|incident)"
    r" (id|#|number)|ip address|cloudflare|nginx|password|our (site|website|partners|services)"
    r"|our (firewall|systems?)|personali[sz]ed (ads|content))\b|^reference #|©|[您你请]|抱歉|版权所有|icp[备证]|公网安备|首页|浏览器"
    r"|\b(bitte|veuillez|vous|votre|por favor|usted|você|пожалуйста|ваш\w*)\b|ください|주세요"
)
