// Where an image really is. Lazy loaders keep the address in an attribute until the image is scrolled to.

const LAZY_SOURCES = ["data-src", "data-lazy-src", "data-original", "data-lazy", "data-url"];
const SOURCE_SETS = ["data-srcset", "data-lazy-srcset", "srcset"];

/** @param {HTMLImageElement} image */
export function imageAddress(image) {
  const sources =
    image.parentElement instanceof HTMLPictureElement ? image.parentElement.querySelectorAll("source") : [];
  const sets = [image, ...sources].flatMap((element) => SOURCE_SETS.map((name) => element.getAttribute(name)));
  const candidates = [
    ...LAZY_SOURCES.map((name) => image.getAttribute(name)),
    firstOfSet(sets[0]),
    image.currentSrc,
    image.getAttribute("src"),
    ...sets.map(firstOfSet),
  ];
  const address = candidates.find((candidate) => candidate?.trim() && !/^\s*(data|blob):/i.test(candidate));
  return address ? URL.parse(address, document.baseURI)?.href : undefined;
}

/** @param {string | null | undefined} set */
function firstOfSet(set) {
  return set?.trim().split(/\s+/)[0]?.replace(/,$/, "");
}
