unwind_sources = files(
  'callers.c', 'kernel.c', 'lookahead_x86_64.c', 'modules.c', 'native.c', 'symbols.c', 'top_frame_x86_64.c', 'walker.c',
)
unwind_libraries = [
  dependency('libunwind-generic', include_type: 'system'),
  compiler.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
]
