/** Finds each collection's key in the mapping, the settings or the topology. */
@NullMarked
package io.ringroute.internal.mongodb.catalog;

import org.jspecify.annotations.NullMarked;
