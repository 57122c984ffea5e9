/** Fills the catalog of hand-written SQL from the mappings and the shards, and places the tables that nothing declares. */
@NullMarked
package io.ringroute.internal.jdbc.catalog.live;

import org.jspecify.annotations.NullMarked;
