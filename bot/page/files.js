// Files need credentials, so they are fetched with `load` and handed to the browser as blobs.

import { button, decoration, element } from "./dom.js";

const SAVE_MILLISECONDS = 60_000;

function sizeOf(bytes) {
  return bytes < 2 ** 20 ? `${Math.ceil(bytes / 2 ** 10)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

async function download({ name, url }, load) {
  const href = URL.createObjectURL(await load(url));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVE_MILLISECONDS);
}

async function chart({ name, url }, load) {
  const src = URL.createObjectURL(new Blob([await load(url)], { type: "image/png" }));
  const image = Object.assign(element("img", "chart"), { src, alt: name });
  image.onload = () => URL.revokeObjectURL(src);
  return image;
}

export function fileView(file, load) {
  const kind = /\.(\w{1,4})$/.exec(file.name)?.[1].toUpperCase() ?? "文件";
  const problem = element("p", "error");
  problem.setAttribute("role", "alert");
  const complain = (error) => (problem.textContent = error.message);
  const save = () => {
    problem.textContent = "";
    download(file, load).catch(complain);
  };
  const note = element("small", "", file.size ? `${sizeOf(file.size)} · 点击下载` : "点击下载");
  const view = element("div", "", button("file", save, decoration("kind", kind), element("span", "grow", file.name, note)), problem);
  if (kind === "PNG") chart(file, load).then((image) => view.prepend(image), complain);
  return view;
}
