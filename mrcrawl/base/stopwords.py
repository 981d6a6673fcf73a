"""Words that say nothing of what a text is about."""

from typing import Final

FUNCTION_WORDS: Final = frozenset(
    """
    a about an and any are as at be by for from how in into is of on or that the their these this
    to what when where which why with
    的 地 得 了 和 与 及 或 以及 或者 在 是 对 为 等 之 关于 有关 相关
    """.split()
)
"""Left out of a typed topic."""

COMMON_WORDS: Final = FUNCTION_WORDS | frozenset(
    """
    able above after again against all allow allowed allows already also although always among
    another available back based because been before being below between both but called can cannot
    case cases change changed changes chapter com come could current currently data day days default
    described did different does doing done down during each either else end even ever every example
    examples few find first following found four further general get give given good had has have
    having her here him his home however html http https include included includes including
    information instead its itself just know large last later least less let like long made make
    makes many may means might more most much must name need needed needs never new next non nor not
    note now number off often once one only other others otherwise our out over own page pages part
    particular per please possible prev previous provide provided provides rather required result
    said same say second section see set sets several shall she should show shown shows since small
    some something specific specified specifies still such support sure system take than them then
    there therefore they thing things those though three through thus time times too two type types
    under unless until upon use used useful user users uses using usually value values very via want
    was way well were whether while who whole whose will within without work works would www year
    years yet you your
    一个 一些 一种 一般 不能 不是 不得 不会 为了 主要 也是 什么 他们 以上 以下 但是
    你们 使用 例如 其中 其他 具有 内容 包括 可以 可能 各种 同时 名称 因为 因此 如何
    如下 如果 它们 对于 就是 已经 应当 应该 开始 当前 必须 情况 我们 所以 所有 按照
    提供 方式 方面 时间 是否 根据 没有 然后 由于 目前 第一 第二 能够 自己 要求 这个
    这些 这样 这种 进行 通过 那么 部分 需要 非常 首页 问题 信息 工作 联系 电话 地址
    联系人 联系电话
    """.split()
)
"""Left out of the topic of example documents."""

COMMON_WORDS_OF: Final = {
    "en": "the and of to in is for with that this you your from which have are by or be on as it",
    "de": "der die das und ist von mit den für nicht ein eine zu im auf dem des wir sich werden in",
    "fr": "le la les des et est de du un une pour dans que qui sur au pas par nous avec en à sont",
    "es": "el la los las de del y en que por para con una un es se al su como más no a",
    "pt": "o a os as de do da dos das e em que para com uma um não no na é ao por se são",
    "it": "il la le di del della e è che per con una un non in sono dei gli nel alla si a",
    "nl": "de het een en van is dat op te voor met niet zijn in aan ook worden wordt bij",
    "ca": "el la els les de del i en que per amb una un és als més no a",
    "ro": "și şi de la în cu este pentru din pe că care un o nu sunt să al a",
    "sv": "och att det som är av för på med en ett till den inte har i om från",
    "da": "og at det som er af for på med en et til den ikke har i fra blev efter",
    "no": "og å det som er av for på med en et til den ikke har i fra ble etter",
    "fi": "ja on ei että se oli ovat myös kun tai mutta sekä joka mukaan kanssa",
    "pl": "i w z na się nie do jest że oraz dla przez od po są jak o",
    "cs": "a v se na je že s z do pro jsou jako nebo který které ve o k také",
    "sk": "a v sa na je že s z do pre sú ako alebo ktorý ktoré vo o k aj",
    "hr": "i u je se na za su da od s koji ili kao će nije što",
    "hu": "a az és hogy nem egy is van meg vagy volt csak már szerint",
    "tr": "ve bir bu için ile da de olarak olan en çok daha gibi veya",
    "id": "dan yang di untuk dengan dari ini pada dalam tidak adalah akan ke itu",
    "vi": "và của là có các trong được cho không với những một này để",
    "ru": "и в не на что с по для это как из к от о или при был также",
    "bg": "и в не на че с за от да се е са това като или ще",
}
"""The very commonest, by language."""
