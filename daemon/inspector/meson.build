inspector_sources = files('examine.c', 'package.c', 'report.c')
