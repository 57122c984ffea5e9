package io.ringroute.sql.shop;

import jakarta.persistence.*;

/** Lives on the home shard. */
@Entity
public class Country {
    @Id
    @GeneratedValue
    public Long id;

    public String name;
}
