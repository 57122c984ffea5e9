/** Reads a key from documents, filters and updates. */
@NullMarked
package io.ringroute.internal.mongodb.key;

import org.jspecify.annotations.NullMarked;
