'use strict';
// Data reaches the page as text nodes alone, never as markup.

const REFRESH_MILLIS = 2000;
const base = location.pathname.replace(/\/+$/, '');
const state = {overview: null, ring: null, marker: null, colours: new Map()};

const byId = id => document.getElementById(id);
const percent = share => (share * 100).toFixed(1) + '%';
const whole = number => number == null ? 'unknown' : Math.round(number).toLocaleString('en');
const decimal = number => number == null ? 'unknown' : number.toFixed(2);
const colourOf = shard => state.colours.get(shard) || 'gray';

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

async function get(route, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== ''));
  const response = await fetch(base + route + '?' + query, {headers: {Accept: 'application/json'}});
  const body = await response.json().catch(() => null);
  if (!response.ok || !body) {
    throw new Error(body?.error || 'The server answered with status ' + response.status + '.');
  }
  return body;
}

// Parts of the page

/** A heading that starts with # is that of a column of numbers. */
function table(headings, rows, whenEmpty) {
  if (!rows.length) {
    return element('span', 'muted', whenEmpty);
  }
  const cell = (tag, column, content) => element(tag, headings[column].startsWith('#') ? 'number' : '', ...[content].flat());
  return element('table', '',
      element('thead', '', element('tr', '', ...headings.map((text, i) => cell('th', i, text.replace(/^#/, ''))))),
      element('tbody', '', ...rows.map(row => element('tr', '', ...row.map((content, i) => cell('td', i, content))))));
}

function keyText(key) {
  const text = key.replaceAll('\u001f', ' + ').replace(/[\u0000-\u001f\u007f]/g, '\ufffd');
  const node = element('bdi', 'key', text);
  node.title = text;
  return node;
}

function shardName(name) {
  const swatch = element('span', 'swatch');
  swatch.style.background = colourOf(name);
  return element('span', '', swatch, name);
}

/** The longest bar of a column fills its track. */
function bar(share, largest, shard) {
  const fill = element('span', '');
  fill.style.width = (largest ? 100 * share / largest : 0) + '%';
  fill.style.background = colourOf(shard);
  return [element('span', 'track', fill), percent(share)];
}

const hotTag = hot => hot ? element('span', 'tag poor', 'hot') : '';
const finding = each => element('li', each.severity || 'fair',
    element('strong', '', each.message), ' ', element('span', 'muted', each.remedy));

// The ring

function drawRing() {
  const canvas = byId('ring');
  const pen = canvas.getContext('2d');
  const centre = canvas.width / 2;
  const angle = turn => 2 * Math.PI * turn - Math.PI / 2;
  const point = (turn, radius) => [centre + radius * Math.cos(angle(turn)), centre + radius * Math.sin(angle(turn))];
  const band = (from, length, radius, width, colour) => {
    pen.beginPath();
    pen.arc(centre, centre, radius, angle(from), angle(from + length));
    pen.lineWidth = width;
    pen.strokeStyle = colour;
    pen.stroke();
  };
  const write = (text, [x, y], size, colour, width) => {
    pen.font = '600 ' + size + 'px system-ui, sans-serif';
    pen.fillStyle = colour;
    pen.fillText(text, x, y, width);
  };
  const ink = getComputedStyle(document.body).color;
  const turnOf = position => Number(position) / 2 ** 64;
  const {arcs, ranges} = state.ring;
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.textAlign = 'center';
  pen.textBaseline = 'middle';

  // Many arcs are thinner than a pixel, so each step round the ring takes the colour of the arc at its place.
  const steps = 1440;
  for (let step = 0, arc = 0; step < steps && arcs.length; step++) {
    while (arc < arcs.length && turnOf(arcs[arc].end) < (step + 0.5) / steps) {
      arc++;
    }
    band(step / steps, 1.4 / steps, 316, 36, colourOf(arcs[arc % arcs.length].shard));
  }

  const slices = ranges.length
      ? ranges.map(range => ({name: range.shard, share: 1 / ranges.length, note: range.from ?? '\u2026'}))
      : state.overview.shards.filter(shard => shard.share > 0).map(shard => ({...shard, note: percent(shard.share)}));
  let turn = 0;
  for (const slice of slices) {
    band(turn, slice.share - (slices.length > 1 ? Math.min(0.003, slice.share / 8) : 0), 216, 130, colourOf(slice.name));
    const middle = turn + slice.share / 2;
    const [x, y] = point(middle, 216);
    if (slice.share >= 0.07) {
      write(slice.name, [x, y - 16], 30, '#fff', 110);
      write(slice.note, [x, y + 18], 24, '#fff', 110);
    } else if (slice.share >= 0.012) {
      pen.translate(x, y);
      pen.rotate(angle(middle) + (middle > 0.5 ? Math.PI : 0));
      write(slice.name, [0, 0], 19, '#fff', 120);
      pen.resetTransform();
    }
    turn += slice.share;
  }
  const count = state.overview.shards.length;
  write(count, [centre, centre - 14], 72, ink);
  write(count === 1 ? 'shard' : 'shards', [centre, centre + 42], 26, ink);
  if (state.marker) {
    band(turnOf(state.marker) - 0.003, 0.006, 326, 64, ink);
  }
  byId('ring-note').textContent = ranges.length ? 'Each range, with its first key.'
      : arcs.length === 1 ? 'One shard has the whole ring.'
      : arcs.length ? 'Outside: the ' + whole(arcs.length) + ' arcs of the ring. Inside: each shard\'s share of them.'
      : 'The application\'s own resolver places the keys.';
}

// What refreshes

function showOverview(overview) {
  state.overview = overview;
  overview.shards.sort((one, other) => one.name.localeCompare(other.name, 'en', {numeric: true}));
  // Hues a golden angle apart stay distinct from their neighbours, however many there are.
  overview.shards.forEach((shard, i) =>
      state.colours.set(shard.name, `hsl(${(215 + i * 137.5) % 360} 55% ${[44, 48, 36][i % 3]}%)`));
  const placement = overview.placement === 'ring'
      ? overview.hash + ', ' + whole(overview.virtualNodes) + ' virtual nodes' : overview.placement + ' placement';
  byId('summary').textContent = ['topology version ' + overview.version, placement, 'pins: ' + overview.pins.length,
    'splits: ' + overview.splits.length, overview.rebalance.state].join(' \u00b7 ');
  const choice = byId('advisor').elements.entity;
  if (choice.length !== overview.entities.length) {
    choice.replaceChildren(...overview.entities.map((entity, i) =>
        new Option(`${entity.name} (${entity.store}; ${entity.key.join(' + ') || 'no key'})`, i)));
  }
}

function showRebalance({state: phase, cancelling, moved, records, rate, secondsLeft, moving, note}) {
  const section = byId('rebalance');
  const heading = element('h2', phase === 'failed' ? 'poor' : '', 'Rebalance ' + phase + (cancelling ? ', moving back' : ''));
  section.hidden = phase === 'balanced';
  if (moved == null) {
    section.replaceChildren(heading, element('p', 'muted', 'The configuration asks for another placement. GET ',
        element('code', '', base + '/rebalance'), ' gives the plan, and a POST of {} starts it.'));
    return;
  }
  // With no value, the bar shows that the total is not known yet.
  const progress = Object.assign(element('progress', ''), records == null ? {} : {max: Math.max(records, moved, 1), value: moved});
  progress.setAttribute('aria-label', 'Records moved');
  const figures = [whole(moved) + (records == null ? '' : ' of ' + whole(records)) + ' records moved',
    rate ? whole(rate) + ' a second' : '', secondsLeft > 0 ? 'about ' + whole(secondsLeft) + ' s left' : ''];
  section.replaceChildren(heading, progress,
      element('p', '', figures.filter(Boolean).join(' \u00b7 '),
          ...moving ? [' \u00b7 now ', shardName(moving.from), ' \u2192 ', shardName(moving.to)] : []),
      note ? element('p', phase === 'failed' ? 'poor' : 'muted', note) : '');
}

function showLoad(hot) {
  const loads = new Map(hot.shards.map(load => [load.name, load]));
  const idle = {share: 0, reads: 0, writes: 0, errors: 0, meanPerSecond: 0, peakPerSecond: 0, meanMillis: 0, peakMillis: 0};
  const busiest = Math.max(0, ...hot.shards.map(load => load.share));
  // In a list that scrolls, trouble comes first.
  const trouble = shard => shard.status !== 'UP' ? 2 : loads.get(shard.name)?.hot ? 1 : 0;
  byId('findings').replaceChildren(...hot.findings.map(finding));
  byId('window').textContent = 'Last ' + whole(hot.seconds) + ' s. ' + hot.note;
  byId('shards').replaceChildren(table(
      ['Shard', 'Health', '#Ring', 'Load', '#Reads', '#Writes', '#Errors', '#Calls/s (peak)', '#ms (peak)'],
      [...state.overview.shards].sort((one, other) => trouble(other) - trouble(one)).map(shard => {
        const load = loads.get(shard.name) || idle;
        return [[shardName(shard.name), hotTag(load.hot)], element('b', shard.status === 'UP' ? 'good' : 'poor', shard.status),
          percent(shard.share), bar(load.share, busiest, shard.name), whole(load.reads), whole(load.writes), whole(load.errors),
          `${load.meanPerSecond.toFixed(1)} (${whole(load.peakPerSecond)})`, `${decimal(load.meanMillis)} (${load.peakMillis.toFixed(1)})`];
      })));
  byId('keys').replaceChildren(table(
      ['Key', 'Shard', 'Share of calls', '#Calls', '#Calls/s (peak)'],
      hot.keys.map(key => [[keyText(key.key), hotTag(key.hot)], key.shards.flatMap(name => [shardName(name), ' ']),
        bar(key.share, hot.keys[0].share, key.shard), whole(key.calls), `${key.meanPerSecond.toFixed(1)} (${whole(key.peakPerSecond)})`]),
      'No call has given a key lately.'));
  byId('scatter-share').textContent = percent(hot.scatterShare) + ' of calls ask every shard.';
  byId('scatters').replaceChildren(table(
      ['Entity', 'Operation', 'Fields', '#Calls'],
      hot.scatters.map(each => [each.entity, each.operation, keyText(each.fields.join(', ') || '(none)'), whole(each.calls)]),
      'None lately.'));
}

async function refresh() {
  const freshness = byId('freshness');
  try {
    const [overview, hot] = await Promise.all([get(''), get('/hot')]);
    showOverview(overview);
    showRebalance(overview.rebalance);
    showLoad(hot);
    if (state.ring?.version !== overview.version) {
      state.ring = await get('/ring');
    }
    drawRing();
    freshness.className = '';
    freshness.textContent = 'Updated ' + new Date().toLocaleTimeString();
  } catch (failure) {
    freshness.className = 'poor';
    freshness.textContent = 'These figures are stale: ' + failure.message;
  }
  setTimeout(refresh, REFRESH_MILLIS);
}

// What is asked for

async function answerIn(target, ask) {
  target.replaceChildren(element('p', 'muted', 'Asking\u2026'));
  try {
    target.replaceChildren(...await ask());
  } catch (failure) {
    target.replaceChildren(element('p', 'poor', failure.message));
  }
}

async function locate(form) {
  const found = await get('/locate', {key: form.key.value.replace(/%1F/gi, '\u001f')});
  state.marker = found.position;
  drawRing();
  return [keyText(found.key), ' is on ', ...found.shards.flatMap(name => [shardName(name), ' ']), 'by ' + found.reason + '.'];
}

function chosenEntity(form) {
  const entity = state.overview.entities[form.entity.value];
  if (!entity) {
    throw new Error('The application has no entity to ask about.');
  }
  return {entity: entity.dataset, store: entity.store};
}

async function advise(form) {
  const advice = await get('/advice', {...chosenEntity(form), key: form.key.value, time: form.time.value, shards: form.shards.value});
  const pair = imbalance => decimal(imbalance.stored) + ' / ' + decimal(imbalance.writes);
  const figures = {
    ['Verdict on ' + advice.shards + ' shards']: element('span', advice.verdict, advice.verdict),
    'Sampled': whole(advice.sampled) + ' of ' + whole(advice.records),
    'Distinct': whole(advice.distinct),
    'Top value': percent(advice.topShare),
    'Missing': percent(advice.missingShare),
    'Hash: stored / writes': pair(advice.hash),
    'Range: stored / writes': pair(advice.range),
    'Monotonicity': decimal(advice.monotonicity),
    'Locality': advice.locality.share == null ? 'unknown' : percent(advice.locality.share),
  };
  return [
    element('dl', '', ...Object.entries(figures).map(([name, value]) => element('div', '', element('dt', '', name), element('dd', '', value)))),
    element('ul', 'findings', ...advice.findings.map(finding)),
    table(['Most frequent', '#Records', '#Share'],
        advice.top.slice(0, 5).map(each => [keyText(each.value), whole(each.records), percent(each.share)]), '')];
}

async function storedSize(form) {
  const [size] = (await get('/size', chosenEntity(form))).entities;
  return [
    ...size.problems.map(problem => element('p', 'poor', problem)),
    table(['Shard', '#Records'], size.shards.map(shard => [shardName(shard.name), whole(shard.records)]), ''),
    table(['Largest partitions', 'Shard', '#Records'],
        size.largest.map(each => [keyText(each.key), shardName(each.shard), whole(each.records)]), '')];
}

function onSubmit(id, target, ask) {
  byId(id).addEventListener('submit', event => {
    event.preventDefault();
    answerIn(byId(target), () => ask(event.target.elements));
  });
}

onSubmit('locate', 'located', locate);
onSubmit('advisor', 'advice', advise);
byId('size').addEventListener('click', () => answerIn(byId('advice'), () => storedSize(byId('advisor').elements)));
refresh();
