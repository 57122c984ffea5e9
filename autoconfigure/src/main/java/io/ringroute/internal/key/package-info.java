/** Finds an entity's key and gives its text. */
@NullMarked
package io.ringroute.internal.key;

import org.jspecify.annotations.NullMarked;
