from edgewise.sparse.reference import *
