// The editor's styles, loaded before any of its pages is drawn.

const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href: "/console/editor/editor.css" });
await new Promise((resolve) => document.head.append(Object.assign(link, { onload: resolve, onerror: resolve })));
