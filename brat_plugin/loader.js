// The one script that the front door adds to brat's page. It mends a few things in brat and starts the plug-in.
(() => {
  const styled = new Promise((resolve) => {
    const link = Object.assign(document.createElement('link'), { rel: 'stylesheet', onload: resolve, onerror: resolve });
    link.href = 'assist/plugin/review/review.css';
    document.head.append(link);
  });
  // brat may have loaded the collection, and told everyone, before the plug-in is there to listen.
  let collection = null;
  const bratStarted = new Promise((resolve) => head.ready(resolve));
  bratStarted.then(() => dispatcher.on('collectionLoaded', (loaded) => (collection = loaded)));
  const ready = Promise.all([import('./review/main.js'), styled, bratStarted]);
  const started = ready.then(([plugin]) => plugin.start(() => collection));

  // brat asks for its font files as style sheets, which browsers refuse with an error. Its CSS loads them anyway.
  // It draws nothing until it has its fonts, so the first drawing waits here for the plug-in as well.
  head.ready('webfont.js', () => {
    WebFont.load = ({ custom, active }) => {
      const fonts = custom.families.map((family) => document.fonts.load(`1em "${family}"`));
      const patience = new Promise((resolve) => setTimeout(resolve, 4000)); // brat logs an error after five seconds
      Promise.race([Promise.allSettled([...fonts, started]), patience]).then(active);
    };
  });

  // brat puts names into the address as they are, and then cannot read back one that has a % or a ?.
  head.ready('url_monitor.js', () => {
    const { parse, prototype } = URLHash;
    const { getHash } = prototype;
    const escaped = (name) => name.replace(/[%?]/g, encodeURIComponent);
    const restored = (name) => name.replaceAll('\0', '?');
    prototype.getHash = function () {
      return getHash.call({ ...this, collection: escaped(this.collection), document: escaped(this.document) });
    };
    URLHash.parse = (hash) => {
      const parsed = parse(hash.replace(/^[^?]*/, (path) => path.replace(/%3F/gi, '%00')));
      return parsed.setCollection(restored(parsed.collection)).setDocument(restored(parsed.document));
    };
  });

  head.ready(() => {
    const logIn = () => location.assign(`assist/login?next=${encodeURIComponent(location.pathname + location.hash)}`);
    dispatcher.on('user', (user) => user || logIn());
    $(document).ajaxError((_, response, request) => {
      if (request.isEdit) return; // the plug-in says that it was not saved
      if (response.status === 401) logIn();
      // brat's own message gives only the status. The sidecar's says why, as when brat is down.
      // The jQuery of brat 1.3 has no responseJSON.
      else if (/json/.test(response.getResponseHeader('Content-Type'))) dispatcher.post('messages', [JSON.parse(response.responseText).messages ?? []]);
    });
  });
})();
