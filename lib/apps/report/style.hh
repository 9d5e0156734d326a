// The report's style sheet. `s0` to `s5` are the colours of `Timeline::Series`.
#pragma once

namespace weir::apps::report {

inline constexpr char style_sheet[] = R"css(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2330; --dim: #5a6577;
  --rule: #e1e5eb; --s0: #e08a1e; --s1: #2a6fd6; --s2: #98a2b3; --s3: #8a56d6; --s4: #12907f;
  --s5: #d6353f }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #11151c; --card: #1a202a; --ink: #e6eaf0; --dim: #9aa5b6; --rule: #2c3542;
    --s0: #f0a84a; --s1: #5b9bf5; --s2: #6b7688; --s3: #b08cf0; --s4: #3cc4b0; --s5: #f5707a } }
* { box-sizing: border-box }
body { margin: 0 auto; padding: 28px 16px; max-width: 1160px; background: var(--page);
  color: var(--ink); font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums;
  print-color-adjust: exact }
h1 { margin: 0; font-size: 24px; overflow-wrap: anywhere }
h2 { margin: 30px 0 10px; font-size: 17px }
h3 { margin: 0 0 6px; font-size: 14px }
.note, .keys, th, dt, small, .scale, .label, .axis { color: var(--dim); font-size: 12.5px }
.note { margin: 6px 0 0 }
.cards, dl { display: grid; gap: 12px; margin: 12px 0 0 }
.cards { grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)) }
dl { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)) }
section, dl > div { padding: 14px 16px; border: 1px solid var(--rule); border-radius: 8px;
  background: var(--card); overflow: auto; break-inside: avoid }
.cards > :last-child:nth-child(odd) { grid-column: 1 / -1 }
dd { margin: 0; font-size: 22px; font-weight: 600 }
small { display: block; font-weight: 400 }
table { width: 100%; border-collapse: collapse }
th { font-weight: 400; text-align: left }
th, td { padding: 4px 14px 4px 0; vertical-align: middle }
td { border-top: 1px solid var(--rule); white-space: nowrap }
.short, .long { overflow: hidden }
.long { min-width: 12em; white-space: normal; overflow-wrap: anywhere }
.n { width: 1%; text-align: right; white-space: nowrap }
.bar { width: 22%; min-width: 40px }
.bar:last-child { padding-right: 0 }
.bar i { display: block; height: 8px; border-radius: 2px }
.keys { display: flex; flex-wrap: wrap; gap: 2px 18px; margin: 0 0 16px }
.keys i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px }
.chart { display: grid; grid-template-columns: auto 1fr; gap: 8px 10px }
.scale, .label { text-align: right }
.scale, .axis { display: flex; justify-content: space-between; gap: 12px }
.scale { flex-direction: column; margin: -9px 0 }
.label { align-self: end }
.plot, .strip { border-bottom: 1px solid var(--rule) }
.plot { height: 220px;
  background: linear-gradient(var(--rule) 1px, transparent 1px) 0 0 / 100% 50% }
.strip { height: 26px }
svg { display: block; width: 100%; height: 100% }
g:hover { opacity: .6 }
.s0 { fill: var(--s0); background: var(--s0) } .s1 { fill: var(--s1); background: var(--s1) }
.s2 { fill: var(--s2); background: var(--s2) } .s3 { fill: var(--s3); background: var(--s3) }
.s4 { fill: var(--s4); background: var(--s4) } .s5 { fill: var(--s5); background: var(--s5) }
)css";

} // namespace weir::apps::report
