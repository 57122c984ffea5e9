/** Reproduces what the MongoDB server does with paths, filters, projections and sort order. Pure functions. */
@NullMarked
package io.ringroute.internal.mongodb.bson;

import org.jspecify.annotations.NullMarked;
