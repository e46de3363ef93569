// The host's runtime. Its declarations are in ascdist/acl.h.
#pragma once
