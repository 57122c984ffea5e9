/** What JPA and Spring Data JDBC share: routing a call on an entity, and scattering one without a key. */
@NullMarked
package io.ringroute.internal.relational;

import org.jspecify.annotations.NullMarked;
