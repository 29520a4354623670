const live = document.getElementById("live");

async function refresh() {
  const seen = live.firstElementChild.dataset.version;
  const response = await fetch(`${live.dataset.progress}?seen=${seen}`).catch(() => null);
  document.getElementById("offline").hidden = response !== null;
  if (response?.status === 200) live.innerHTML = await response.text();
  else if (response && response.status !== 204) return location.reload();
  setTimeout(refresh, 100);
}

refresh();
