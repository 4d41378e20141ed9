inspector_sources = files('examine.c', 'listing.c', 'package.c', 'report.c')
