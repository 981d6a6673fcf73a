// Runs in each frame before the page's own scripts, and serves the methods of `Tab`.
(() => {
  const LONGEST_TIMER = 3000, LONGEST_CHAIN = 3, QUIET = 200, MOST_ELEMENTS = 30000;
  const UNSEEN = /^(script|style|noscript|template|link|meta|iframe|frame|object|embed)$/;
  const EMPTY = /^(area|base|br|col|hr|img|input|source|track|wbr)$/;
  const timers = new Set(), listening = new WeakSet();
  let chain = 0, changedAt = 0, elements = [], destination = null;

  // A timer may be about to fill the page. One that sets itself again and again is a clock.
  const { setTimeout: set, clearTimeout: clear, open } = window;
  window.setTimeout = (work, delay, ...rest) => {
    if (typeof work !== "function") return set(work, delay, ...rest);
    const length = chain + 1;
    const timer = set(() => {
      timers.delete(timer);
      chain = length;
      try { work.apply(window, rest); } finally { chain = 0; }
    }, delay);
    if (!(delay > LONGEST_TIMER) && length <= LONGEST_CHAIN) timers.add(timer);
    return timer;
  };
  window.clearTimeout = (timer) => { timers.delete(timer); clear(timer); };
  new MutationObserver(() => { changedAt = performance.now(); })
    .observe(document, { childList: true, subtree: true });

  // The crawler's pauses would use up the time that a page allows its requests.
  Object.defineProperty(XMLHttpRequest.prototype, "timeout", { get: () => 0, set() {} });

  const listen = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (type, ...rest) {
    if (this instanceof Element && /^(click|mousedown)$/.test(type)) listening.add(this);
    return listen.call(this ?? window, type, ...rest);
  };

  // A request does not tell the fragment of the address that it is for.
  window.navigation?.addEventListener("navigate", (event) => { destination = event.destination.url; });
  window.open = (address, ...rest) => {
    if (address) destination = URL.parse(address, document.baseURI)?.href;
    return open.call(window, address, ...rest);
  };

  const escaped = (text) => text.replace(/[&<"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const isAddress = (href) => !/^\s*(#?\s*$|javascript:)/i.test(href);

  function childrenOf(element) {
    const assigned = element.assignedNodes?.({ flatten: true });
    return assigned?.length ? assigned : (element.shadowRoot ?? element).childNodes;
  }

  // With a `frame`, only what is shown is written, and each element gets a number for `press`.
  function written(node, frame) {
    if (node.nodeType === Node.TEXT_NODE) return escaped(node.data);
    if (node.nodeType !== Node.ELEMENT_NODE || UNSEEN.test(node.localName)) return "";
    const style = getComputedStyle(node), isIcon = node.localName === "svg";
    const tag = isIcon ? "i" : node.localName.replace("frameset", "body");
    let attributes = "";
    if (frame !== undefined) {
      const isHidden = style.display === "none" || style.visibility === "hidden";
      if ((isHidden && node.type !== "hidden") || elements.length > MOST_ELEMENTS) return "";
      attributes = ` data-mrcrawl="${frame}:${elements.push(node) - 1}"`;
      if (node.onclick || listening.has(node) || style.cursor === "pointer") attributes += " data-mrcrawl-press";
    }
    for (const { name, value } of node.attributes) {
      const isLink = name === "href" && isAddress(value) && typeof node.href === "string";
      if (name !== "style" && !name.startsWith("data-mrcrawl")) {
        attributes += ` ${name}="${escaped(isLink ? node.href : value)}"`;
      }
    }
    if (EMPTY.test(tag)) return `<${tag}${attributes}>`;
    const inside = isIcon ? [] : [...childrenOf(node)].map((child) => written(child, frame));
    return `<${tag}${attributes}>${inside.join("")}</${tag}>`;
  }

  const methods = {
    isBusy: () => timers.size > 0 || performance.now() - changedAt < QUIET || document.readyState === "loading",

    source() {
      for (const link of document.querySelectorAll("a[href^='#']")) {
        if (/^#(!|\/|[\w-]+[/?])/.test(link.getAttribute("href"))) link.setAttribute("href", link.href);
      }
      const root = document.documentElement;
      const hasShadows = [...root.querySelectorAll("*")].some((element) => element.shadowRoot);
      return `<!DOCTYPE html>${hasShadows ? written(root) : root.outerHTML}`;
    },

    shown(frame) {
      elements = [];
      return document.body ? written(document.body, frame) : "";
    },

    // The events go to the element itself. A mouse could hit whatever lies over its middle.
    press([number, twice]) {
      let target = elements[number];
      destination = null;
      if (target.localName === "option") {
        target.selected = true;
        target.closest("select")?.dispatchEvent(new Event("change", { bubbles: true }));
        return;
      }
      const hasText = (element) => [...element.childNodes].some((node) => node.data?.trim() && node.nodeType === Node.TEXT_NODE);
      while (target.children.length === 1 && !hasText(target)) target = target.children[0];
      const click = ["pointerdown", "mousedown", "pointerup", "mouseup", "click"];
      for (const type of twice ? [...click, "dblclick"] : click) {
        const Kind = type.startsWith("pointer") ? PointerEvent : MouseEvent;
        target.dispatchEvent(new Kind(type, { bubbles: true, cancelable: true, composed: true, view: window, detail: 1 }));
      }
    },

    async scroll([number, toEnd]) {
      if (!toEnd) return elements[number].scrollIntoView({ block: "start", behavior: "instant" });
      const boxes = [document.scrollingElement];
      for (let box = elements[number]; box; box = box.parentElement ?? box.getRootNode().host) {
        if (box.scrollHeight > box.clientHeight + 4) boxes.push(box);
      }
      // What loads more may wait for a mark to come into view, so that has to leave it first.
      for (const step of [0, 1, 2]) {
        if (step === 1) elements[number].scrollIntoView({ block: "center", behavior: "instant" });
        else for (const box of boxes) box.scrollTo({ top: step && box.scrollHeight, behavior: "instant" });
        await new Promise((done) => set(done, 120));
      }
      window.dispatchEvent(new Event("scroll"));
    },

    destination: () => destination,
  };
  Object.defineProperty(window, "__mrcrawl", { value: Object.freeze(methods) });
})();
