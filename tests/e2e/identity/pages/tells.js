/** What this page or worker is told of the browser. It also makes a request, for the server to see. */
async function tell(place) {
  await fetch(`/heard/${place}`);
  const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const brands = navigator.userAgentData?.brands.map(({ brand, version }) => `${brand} ${version}`);
  return {
    userAgent: navigator.userAgent,
    language: navigator.language,
    locale,
    timeZone,
    brands,
    screen: self.screen?.width,
  };
}

if (typeof document === "undefined") {
  self.onmessage = async ({ data, source }) => (source ?? self).postMessage(await tell(data));
  self.onconnect = async ({ ports }) => ports[0].postMessage(await tell("shared-worker"));
} else if (self !== top) {
  tell("frame").then((told) => parent.postMessage(told, "*"));
}

self.tellEverywhere = async (otherOrigin) => {
  const answer = (target) => new Promise((resolve) => (target.onmessage = ({ data }) => resolve(data)));
  const [worker, shared] = [new Worker("/tells.js"), new SharedWorker("/tells.js")];
  worker.postMessage("worker");
  document.body.append(Object.assign(document.createElement("iframe"), { src: otherOrigin }));
  const answers = [tell("page"), answer(self), answer(worker), answer(shared.port), answer(navigator.serviceWorker)];
  await navigator.serviceWorker.register("/tells.js");
  (await navigator.serviceWorker.ready).active.postMessage("service-worker");
  return Promise.all(answers);
};
