script = custom_target(
  input: ['text.js', 'model.js', 'trees.js', 'flame.js', 'strip.js', 'tables.js', 'main.js'],
  output: 'page.js',
  command: ['cat', '@INPUT@'],
  capture: true,
)
foreach symbol, source : {'page_template': 'page.html', 'page_style': 'page.css', 'page_script': script}
  kperfctl_sources += custom_target(input: source, output: symbol + '.c', command: [embed, symbol, '@INPUT@', '@OUTPUT@'])
endforeach
