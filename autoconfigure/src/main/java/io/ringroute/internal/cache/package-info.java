/** Keeps the entries of Spring's caches apart by scope. */
@NullMarked
package io.ringroute.internal.cache;

import org.jspecify.annotations.NullMarked;
