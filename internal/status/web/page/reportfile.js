// A saved page holds its report as JSON, compressed with gzip and written in base64. Standalone, in page.go, does the same.

function unpack(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

async function pack(report) {
  const zipped = new Blob([JSON.stringify(report)]).stream().pipeThrough(new CompressionStream('gzip'));
  const bytes = new Uint8Array(await new Response(zipped).arrayBuffer());
  return btoa(Array.from(bytes, byte => String.fromCharCode(byte)).join(''));
}

// saveReport downloads the page that --report would have written. blankPage is this one before anything was drawn.
async function saveReport(blankPage, report) {
  const holder = $('report').outerHTML, packed = await pack(report);
  const page = blankPage.replace("connect-src 'self'", "connect-src 'none'").replace(holder, holder.replace('><', `>${packed}<`));
  const link = element('a');
  link.download = `${report.name || 'thresh'}-report.html`;
  link.href = URL.createObjectURL(new Blob(['<!doctype html>\n', page], {type: 'text/html'}));
  link.click();
}
