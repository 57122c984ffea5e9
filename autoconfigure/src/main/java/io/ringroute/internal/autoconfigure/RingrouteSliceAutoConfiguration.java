package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.autoconfigure.testing.SliceTenantSource;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.annotation.Import;

/** Imported by test slices alone. */
@AutoConfiguration(before = RingrouteTenantAutoConfiguration.class)
@ConditionalOnRingroute
@Import(SliceTenantSource.class)
public final class RingrouteSliceAutoConfiguration {}
