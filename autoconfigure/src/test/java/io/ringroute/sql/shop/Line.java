package io.ringroute.sql.shop;

import jakarta.persistence.*;
import java.util.UUID;

/** Lives with its invoice. */
@Entity
public class Line {
    @Id
    @GeneratedValue
    public UUID id;

    @ManyToOne
    public Invoice invoice;
}
