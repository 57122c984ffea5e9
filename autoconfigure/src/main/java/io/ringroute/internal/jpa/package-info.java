/** Starts each persistence unit with routing in it. */
@NullMarked
package io.ringroute.internal.jpa;

import org.jspecify.annotations.NullMarked;
