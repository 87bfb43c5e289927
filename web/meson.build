viewer = files('dom.js', 'text.js', 'state.js', 'estimate.js', 'calls.js', 'flame.js', 'tree.js', 'table.js',
               'methods.js', 'viewer.js')
page = files('sidecar.js', 'range.js', 'timeline.js', 'tracks.js', 'jvms.js', 'findings.js', 'comparison.js',
             'profile.js', 'requests.js', 'memory.js', 'pauses.js', 'probes.js', 'page.js')
web_files = {
  'web_page': files('page.html'),
  'web_page_script': viewer + page,
  'web_page_style': files('page.css'),
  'web_report_script': viewer + files('report.js'),
  'web_style': files('viewer.css'),
  'web_svg_script': files('svg.js'),
}
