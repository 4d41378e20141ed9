# The modules become one script, without their imports. Each is after those whose constants it uses.
script = custom_target(
  input: [
    'tools.js', 'format.js', 'dom.js', 'address.js',
    'data/tree.js', 'data/clock.js', 'data/profile.js', 'data/filter.js', 'data/tally.js', 'data/search.js', 'data/branch.js',
    'view.js', 'words.js',
    'graph/colours.js', 'graph/layout.js', 'graph/paint.js', 'graph/flame.js', 'graph/levels.js', 'graph/strip.js',
    'panels/table.js', 'panels/columns.js', 'panels/details.js', 'panels/functions.js', 'panels/stalls.js',
    'panels/events.js', 'panels/panels.js',
    'menus.js', 'header.js', 'main.js',
  ],
  output: 'page.js',
  command: ['sed', '-e', '/^import .*;$/d', '-e', '/^import /,/;$/d', '-e', 's/^export //', '@INPUT@'],
  capture: true,
)
foreach symbol, source : {'page_template': 'page.html', 'page_style': 'page.css', 'page_script': script}
  kperfctl_sources += custom_target(input: source, output: symbol + '.c', command: [embed, symbol, '@INPUT@', '@OUTPUT@'])
endforeach
