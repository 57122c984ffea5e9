/** Knows the collections and tables, and how each is distributed. */
@NullMarked
package io.ringroute.internal.catalog;

import org.jspecify.annotations.NullMarked;
